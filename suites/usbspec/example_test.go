package usbspec_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/usbproof/usbproof/suites/usbspec"
	"github.com/usbproof/usbproof/usb"
)

// A test function would call usbspec.Run, to run the spec on the bench's device. List needs no device.
func Example() {
	Describe("widget", func() {
		It("keeps its settings", func() {
			usbspec.Phase(func(s *usbspec.Session) {
				s.Request(usb.Setup{RequestType: 0x40, Request: 0x5b}, 1, 2, 3)
				Expect(s.Request(usb.Setup{RequestType: 0xc0, Request: 0x5c, Length: 64})).To(Equal([]byte{1, 2, 3}))
			})
			Expect(usbspec.Trace()).To(usbspec.HaveLatencyBelow(5*time.Millisecond, "type: control"))
		})
	})
	for _, spec := range usbspec.List() {
		fmt.Println(spec.Name)
	}
	// Output: keeps its settings
}
