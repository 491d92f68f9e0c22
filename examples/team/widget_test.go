// Package widget_test is a firmware team's own suite, for the demo's virtual device.
package widget_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/usbproof/usbproof/suites/usbspec"
	"github.com/usbproof/usbproof/usb"
)

func TestWidget(t *testing.T) {
	usbspec.Run(t, "widget", usbspec.Options{Bench: "bench.yaml"})
}

var (
	store  = usb.Setup{RequestType: 0x40, Request: 0x5b}
	recall = usb.Setup{RequestType: 0xc0, Request: 0x5c, Length: 64}
)

var _ = Describe("the widget", func() {
	It("keeps its settings", func() {
		usbspec.Phase(func(s *usbspec.Session) {
			s.Request(store, 1, 2, 3)
			Expect(s.Request(recall)).To(Equal([]byte{1, 2, 3}))
		})
		Expect(usbspec.Trace()).To(usbspec.HaveLatencyBelow(250*time.Millisecond, "type: control"))
	})

	It("streams", func() {
		usbspec.Drive(usbspec.Workloads().Bulk.Source(), "workloads.bulk.in")
		Expect(usbspec.Trace()).To(usbspec.HaveNoStall())
	})

	It("answers commands in time", func() {
		usbspec.NamedPhase("commands", func(s *usbspec.Session) {
			s.Claim(0, 0)
			for command := range byte(30) {
				s.Write(0x07, []byte{command})
				Expect(s.Read(0x87, 64)).To(Equal([]byte{command}))
			}
		})
		Expect(usbspec.Trace()).To(usbspec.MeetRuleFile("commands.rules.yaml"))
	})
})
