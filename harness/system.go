package harness

// System returns the USB stack of this machine. Only Linux has one so far:
// elsewhere each of its methods says so.
func System() Host { return system() }
