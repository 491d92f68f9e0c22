package etwcapture_test

import (
	"fmt"
	"time"

	"github.com/usbproof/usbproof/etwcapture"
	"github.com/usbproof/usbproof/trace"
)

// This one needs Windows, and the right to start a trace session. usbproof check reads the file anywhere.
func ExampleStart() {
	session, err := etwcapture.Start("widget", "widget.etl", etwcapture.Config{MaxSize: 256 << 20})
	if err != nil {
		fmt.Println(err)
		return
	}
	if err := session.Mark(trace.Mark{Kind: trace.MarkPhase, Name: "streaming"}); err != nil {
		fmt.Println(err)
	}
	time.Sleep(10 * time.Second) // Use the device here.
	if err := session.Close(); err != nil {
		fmt.Println(err)
	}
}
