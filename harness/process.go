package harness

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/usbproof/usbproof/internal/childpipe"
	"github.com/usbproof/usbproof/internal/worker"
)

const (
	// exitGrace is how long a worker that has said its last may take to exit.
	exitGrace = 2 * time.Second
	// A log's tail is bounded in lines, and in bytes for a log without any.
	tailLines, tailBytes = 30, 8 << 10
)

// process is a running worker.
type process struct {
	cmd     *exec.Cmd
	log     string
	pipes   []io.ReadWriteCloser
	orders  *worker.Sender[worker.Order]
	reports <-chan worker.Report
	exited  chan struct{}
}

// startProcess bridges link, unless that is nil, to the worker's second pipe.
func startProcess(argv []string, log string, link io.ReadWriteCloser) (*process, error) {
	output, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	p := &process{cmd: exec.Command(argv[0], argv[1:]...), log: log, exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = output, output
	connections := 1
	if link != nil {
		connections++
	}
	if p.pipes, err = childpipe.Start(p.cmd, connections); err != nil {
		return nil, err
	}
	if link != nil {
		go bridge(link, p.pipes[1])
		go bridge(p.pipes[1], link)
	}
	p.orders, p.reports = worker.NewSender[worker.Order](p.pipes[0]), worker.Receive[worker.Report](p.pipes[0])
	go func() {
		_ = p.cmd.Wait() // ProcessState tells how it ended.
		close(p.exited)
	}()
	return p, nil
}

// bridge passes the end of one side on to the other. Each finds out for itself what that means.
func bridge(to io.WriteCloser, from io.Reader) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}

// order never blocks, since a stuck worker may have let its pipe fill up.
// If the pipe is broken, the reports end too.
func (p *process) order(o worker.Order) {
	go func() { _ = p.orders.Send(o) }()
}

// awaitExit says how the process ended.
func (p *process) awaitExit() string {
	select {
	case <-p.exited:
		return p.cmd.ProcessState.String()
	case <-time.After(exitGrace):
		return "it closed its pipe"
	}
}

// abandon kills the process if it still runs. It does not wait, because a call
// into the kernel's USB stack can outlast even that.
func (p *process) abandon() {
	_ = p.cmd.Process.Kill() // It fails if the process has ended.
	for _, pipe := range p.pipes {
		_ = pipe.Close()
	}
	// The receiver ends only once its last report is taken.
	go func() {
		for range p.reports { //nolint:revive // Draining is the point.
		}
	}()
}

func (p *process) logTail() string {
	file, err := os.Open(p.log)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-tailBytes, io.SeekEnd) // A shorter log is read whole.
	tail, _ := io.ReadAll(io.LimitReader(file, tailBytes))
	text := strings.TrimSpace(strings.ToValidUTF8(string(tail), "?"))
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	return fmt.Sprintf("The end of %s:\n%s", p.log, strings.Join(lines[max(0, len(lines)-tailLines):], "\n"))
}
