package harness

import (
	"os"

	"github.com/usbproof/usbproof/internal/usbmon"
	"github.com/usbproof/usbproof/trace"
)

type linux struct {
	sysfs
}

func system() Host { return linux{sysfs{root: "/", locks: os.TempDir()}} }

func (linux) Record(device trace.Attached, file string, payloadBytes int) (Recorder, error) {
	recorder, err := usbmon.Record(device, file, payloadBytes)
	if err != nil {
		return nil, err
	}
	return recorder, nil
}
