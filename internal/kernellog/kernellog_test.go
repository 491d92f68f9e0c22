package kernellog_test

import (
	"fmt"
	"testing"

	"github.com/usbproof/usbproof/internal/kernellog"
)

func TestOnlyErrorsAboutThePortCount(t *testing.T) {
	filter := kernellog.Filter{Port: "1-2.3", Controller: "0000:00:14.0"}
	for record, want := range map[string]string{
		"3,1,2,-;usb 1-2-port3: disabled by hub (EMI?), re-enabling...\n DEVICE=+usb:1-2-port3\n": "host-log false",
		"3,1,2,-;usb 1-2.3: can't restore configuration #1 (error=-71)":                           "host-log true",
		"3,1,2,-;usb 1-2.3: device descriptor read/64, error -32":                                 "host-log true",
		"3,1,2,-;xhci_hcd 0000:00:14.0: HC died; cleaning up":                                     "host-error false",
		"3,1,2,-;xhci_hcd 0000:00:14.0: ERROR Transfer event TRB DMA ptr not part of current TD":  "",
		"3,1,2,-;xhci_hcd 0000:05:00.0: HC died; cleaning up":                                     "",
		"6,1,2,-;usb 1-2.3: USB disconnect, device number 5":                                      "",
		"3,1,2,-;usb 1-2.31: disabled":                                                            "",
		"3,1,2,-;uvcvideo 1-2.3:1.1: Failed to query a control":                                   "",
	} {
		got := ""
		if m, counts := filter.Mark(record); counts {
			got = fmt.Sprint(m.Kind, " ", m.Continued)
		}
		if got != want {
			t.Errorf("%q: got %q", record, got)
		}
	}
}
