package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// releaseStartUpPages unmaps the pages of this program's file that loading it has touched: DuckDB's symbol
// table and every package's initialisers, some 40 MB. They stay in the page cache, and those in use fault back in.
func releaseStartUpPages() {
	mappings, _ := os.ReadFile("/proc/self/smaps")
	self, _ := os.Readlink("/proc/self/exe")
	var start, end uintptr
	var access string
	for line := range strings.Lines(string(mappings)) {
		if strings.HasSuffix(line, " "+self+"\n") {
			_, _ = fmt.Sscanf(line, "%x-%x %s", &start, &end, &access)
		} else if private, ok := strings.CutPrefix(line, "Anonymous:"); ok {
			// A mapping with private pages differs from the file, by relocations or a debugger's breakpoints.
			if strings.HasPrefix(access, "r-") && strings.TrimSpace(private) == "0 kB" {
				_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_DONTNEED)
			}
			access = ""
		}
	}
}
