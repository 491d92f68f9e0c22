package harness

// System returns the USB stack of this machine. Linux and Windows have one:
// elsewhere each of its methods says so.
func System() Host { return system() }
