// Package reports writes a verdict.Report as terminal text, JSON or JUnit XML.
// Whatever a device or a user wrote stays text in each.
package reports

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/usbproof/usbproof/verdict"
)

// JSON writes the report in the form of result.json.
func JSON(w io.Writer, r *verdict.Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// WriteFile has a report appear whole or not at all, so that a CI server never reads half of one.
func WriteFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		// A pipe or a device, such as /dev/stdout, must be written to and not replaced.
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(f), f.Close())
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".usbproof-*.tmp")
	if err != nil {
		return err
	}
	if err = errors.Join(write(f), f.Chmod(0o644), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}
