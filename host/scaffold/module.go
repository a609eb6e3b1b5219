package scaffold

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/mod/modfile"
)

const sdkModule = "github.com/tidemark/tidemark"

// findCheckout looks above this program's source, the working folder and the executable.
func findCheckout() string {
	_, source, _, _ := runtime.Caller(0)
	working, _ := os.Getwd()
	self, _ := os.Executable()
	for _, dir := range []string{source, working, self} {
		for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := readCheckout(dir); err == nil {
				return dir
			}
		}
	}
	return ""
}

func readCheckout(dir string) (*modfile.File, error) {
	path := filepath.Join(dir, "go.mod")
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := modfile.Parse(path, data, nil)
	if err == nil && (file.Module == nil || file.Go == nil || file.Module.Mod.Path != sdkModule) {
		err = fmt.Errorf("its go.mod is not that of %s", sdkModule)
	}
	return file, err
}

// moduleFiles is go.mod and go.sum. They take over all that the checkout requires,
// so that every SDK package builds without a download or `go mod tidy`.
func moduleFiles(name, checkout string) (map[string][]byte, error) {
	files, module := map[string][]byte{}, &modfile.File{}
	requires := []*modfile.Require{{}}
	requires[0].Mod.Path, requires[0].Mod.Version = sdkModule, "v0.0.0"
	err := module.AddModuleStmt(name)
	if checkout != "" {
		sdk, readErr := readCheckout(checkout)
		if readErr == nil {
			files["go.sum"], readErr = os.ReadFile(filepath.Join(checkout, "go.sum"))
		}
		if readErr != nil {
			return nil, fmt.Errorf("%s is not a checkout of Tidemark: %w; give --sdk the folder that holds its go.mod", checkout, readErr)
		}
		for _, require := range sdk.Require {
			requires = append(requires, &modfile.Require{Mod: require.Mod, Indirect: true})
		}
		err = errors.Join(err, module.AddGoStmt(sdk.Go.Version), module.AddReplace(sdkModule, "", checkout, ""))
	}
	module.SetRequireSeparateIndirect(requires)
	module.Cleanup()
	files["go.mod"] = modfile.Format(module.Syntax)
	return files, err
}
