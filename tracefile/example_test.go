package tracefile_test

import (
	"fmt"
	"log"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/tracefile"
)

func ExampleOpen() {
	reader, err := tracefile.Open("../testdata/captures/bulk-stall.pcap")
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()
	e, err := reader.Next()
	for ; err == nil; e, err = reader.Next() {
		if e.Status == trace.Stall {
			fmt.Println("frame", e.Frame, "is a STALL on", e.Type, e.Endpoint)
		}
	}
	fmt.Println(err)
	// Output:
	// frame 149 is a STALL on bulk 0x81
	// EOF
}
