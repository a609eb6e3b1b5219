// Package samples gives tests the published captures in the folder that TIDEMARK_SHARED names.
package samples

import (
	"os"
	"path/filepath"
	"testing"
)

// In reads every capture in the folders, by its folder and name. Without TIDEMARK_SHARED it skips the test.
func In(t testing.TB, folders ...string) map[string]string {
	t.Helper()
	root := os.Getenv("TIDEMARK_SHARED")
	if root == "" {
		t.Skip("TIDEMARK_SHARED is not set")
	}
	captures := map[string]string{}
	for _, folder := range folders {
		entries, err := os.ReadDir(filepath.Join(root, "mssql", "samples", folder))
		if err != nil || len(entries) == 0 {
			t.Fatalf("no captures in %s: %v", folder, err)
		}
		for _, entry := range entries {
			content, err := os.ReadFile(filepath.Join(root, "mssql", "samples", folder, entry.Name()))
			if err != nil {
				t.Fatal(err)
			}
			captures[folder+"/"+entry.Name()] = string(content)
		}
	}
	return captures
}

// Check compares what describe makes of each capture with what is wanted. A capture that is not listed must give some text.
func Check(t *testing.T, captures, want map[string]string, describe func(capture string) string) {
	t.Helper()
	for name, capture := range captures {
		if got := describe(capture); got == "" || want[name] != "" && got != want[name] {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want[name])
		}
	}
	for name := range want {
		if captures[name] == "" {
			t.Errorf("there is no capture %s", name)
		}
	}
}
