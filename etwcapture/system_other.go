//go:build !windows || !(amd64 || arm64)

package etwcapture

import (
	"errors"
	"fmt"
)

func native() (system, error) {
	return nil, fmt.Errorf("ETW needs 64-bit Windows: %w", errors.ErrUnsupported)
}
