package harness

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/usbproof/usbproof/usb"
)

// reserve keeps other runs off a port, with a lock file in the folder.
func reserve(folder string, port usb.Port) (func(), error) {
	path := filepath.Join(folder, "usbproof-port-"+filepath.Base(string(port))+".lock")
	options := []flock.Option{flock.SetPermissions(0o644)}
	if _, err := os.Stat(path); err == nil {
		// In a sticky folder even root may not open another user's file with O_CREAT.
		options = append(options, flock.SetFlag(os.O_RDONLY))
	}
	lock := flock.New(path, options...)
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("reserve port %s: %w", port, err)
	} else if !locked {
		return nil, fmt.Errorf("port %s is busy: another run holds %s", port, path)
	}
	return func() { _ = lock.Unlock() }, nil // The end of the process would release it too.
}
