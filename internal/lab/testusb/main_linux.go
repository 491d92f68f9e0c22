// Testusb has the kernel's usbtest driver run one of its cases, for the lab to compare usbproof with.
//
//	testusb NODE CASE ITERATIONS LENGTH VARY QUEUE
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"syscall"
	"unsafe"
)

// The two nested requests: usbfs's for an interface's driver, and that driver's own.
const driverRequest, usbtestRequest = 0xc0105512, 0xc01c5564

func main() {
	// The last two are the seconds and microseconds that it took.
	var parameters [7]uint32
	if len(os.Args) != 7 {
		log.Fatal("usage: testusb NODE CASE ITERATIONS LENGTH VARY QUEUE")
	}
	for i, text := range os.Args[2:] {
		value, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			log.Fatal(err)
		}
		parameters[i] = uint32(value)
	}
	node, err := os.OpenFile(os.Args[1], os.O_RDWR, 0)
	if err != nil {
		log.Fatal(err)
	}
	request := struct {
		number, code uint32
		data         *[7]uint32
	}{0, usbtestRequest, &parameters}
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, node.Fd(), driverRequest, uintptr(unsafe.Pointer(&request))); errno != 0 {
		log.Fatalf("case %d: %v", parameters[0], errno)
	}
	fmt.Printf("case %d passed in %d.%06d s\n", parameters[0], parameters[5], parameters[6])
}
