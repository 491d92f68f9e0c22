package suites_test

import (
	"fmt"

	"github.com/usbproof/usbproof/suites"
	"github.com/usbproof/usbproof/suites/usbspec"
)

// A worker calls usbspec.Serve after Register, to run the specs that this lists.
func ExampleRegister() {
	suites.Register()
	for _, spec := range usbspec.List() {
		if spec.Suite == "power" {
			fmt.Println(spec.Name)
		}
	}
	// Output:
	// remote-wakeup
	// suspend-resume
}
