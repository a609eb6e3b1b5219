package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tidemark/tidemark/schemas"
)

// ReadFile reads a file of the kind that a user types, and just enough of a larger one to refuse it.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		var data []byte
		if data, err = io.ReadAll(io.LimitReader(file, schemas.MaxFileSize+1)); err == nil {
			return data, nil
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return nil, fmt.Errorf("cannot be read: %w; check the path and its permissions", err)
}

// ReadText is [ReadFile] as UTF-8, whatever its byte order mark says.
func ReadText(path string) ([]byte, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return data, err
}
