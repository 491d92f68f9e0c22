package harness_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/usbproof/usbproof/harness"
)

func ExampleList() {
	devices, err := harness.List(harness.Options{Bench: "../examples/daq/bench.yaml", Label: "basic"})
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range devices {
		fmt.Println(d.Device, d.Selects("bulk", "bulk-in", "basic"), d.Selects("bulk", "bulk-halt"))
	}
	// Output: daq true false
}

// This one needs the bench's devices, and usbproof on the PATH as the worker.
func ExampleRun() {
	report, err := harness.Run(context.Background(), harness.Options{
		Bench: "bench.yaml", Out: "usbproof-run", Host: harness.System(), Worker: []string{"usbproof", "worker"}, Progress: os.Stderr,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Verdict)
}
