package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/usbproof/usbproof/internal/kernellog"
	"github.com/usbproof/usbproof/internal/usbmon"
	"github.com/usbproof/usbproof/trace"
)

type linux struct {
	sysfs
}

func system() Host { return linux{sysfs{root: "/", locks: os.TempDir()}} }

func (linux) CaptureExtension() string { return ".pcapng" }

// loggedRecorder also writes the errors of the kernel's log into the capture.
type loggedRecorder struct {
	*usbmon.Recorder
	stopLog func()
}

func (r loggedRecorder) Close() error {
	r.stopLog()
	return r.Recorder.Close()
}

func (l linux) Record(device trace.Attached, capture Capture) (Recorder, error) {
	recorder, err := usbmon.Record(usbmon.Recording{
		Device: device, File: capture.File, PayloadBytes: capture.PayloadBytes, Rotate: capture.Rotate, PartSize: capture.PartSize,
	})
	if err != nil {
		return nil, err
	}
	mark := func(m trace.Mark) { _ = recorder.Mark(m) } // Close reports the failure.
	rootHub, _ := filepath.EvalSymlinks(string(l.device(fmt.Sprint("usb", device.Bus))))
	stop, err := kernellog.Filter{Port: device.Port, Controller: filepath.Base(filepath.Dir(rootHub))}.Watch(mark)
	if err != nil {
		mark(trace.Mark{Kind: trace.MarkNote, Name: fmt.Sprintf("The kernel's log was not watched for errors: %v.", err)})
		return recorder, nil
	}
	return loggedRecorder{recorder, stop}, nil
}

func (l linux) probes() []Probe {
	return []Probe{
		{Name: "usbmon", Run: l.probeMonitors},
		{Name: "kernel log", Optional: true, Run: func() (string, error) {
			stop, err := kernellog.Filter{}.Watch(func(trace.Mark) {})
			if err == nil {
				stop()
			}
			return "readable", err
		}},
	}
}

func (l linux) probeMonitors() (string, error) {
	rootHubs, _ := filepath.Glob(string(l.device("usb*")))
	if len(rootHubs) == 0 {
		return "", errors.New("this host has no USB bus")
	}
	for _, hub := range rootHubs {
		bus, _ := strconv.Atoi(strings.TrimPrefix(filepath.Base(hub), "usb"))
		if err := usbmon.Probe(uint16(bus)); err != nil {
			return "", err
		}
	}
	return "every bus can be recorded", nil
}
