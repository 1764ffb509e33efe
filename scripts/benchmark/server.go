package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// server is a fake Discord in a process of its own.
type server struct {
	address string
	control string
	cmd     *exec.Cmd
}

func (s settings) serverLine(workload size, flags ...string) []string {
	world := fmt.Sprintf("-seed %d -messages %d -threads %d -channels 60 -members 5000", s.seed, workload.messages, workload.threads)
	return slices.Concat(s.server, strings.Fields(world), flags)
}

func startServer(ctx context.Context, line []string, control string) (*server, error) {
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the server: %w", err)
	}
	first, _ := bufio.NewReader(stdout).ReadString('\n') // An error leaves no address.
	address, _, _ := strings.Cut(strings.TrimSpace(first), "/api")
	s := &server{address: address, control: address + control, cmd: cmd}
	if port, ok := strings.CutPrefix(address, "http://127.0.0.1:"); !ok || strings.Trim(port, "0123456789") != "" {
		s.stop()
		return nil, fmt.Errorf("the server's first line is %q, not an address on 127.0.0.1", first)
	}
	return s, nil
}

func (s *server) stop() {
	_ = s.cmd.Process.Kill() // It holds nothing worth a clean end.
	_ = s.cmd.Wait()
}

// order asks for count new messages, spread over some channels.
type order struct {
	Count    int    `json:"count"`
	Channels int    `json:"channels"`
	Content  string `json:"content,omitempty"`
}

func (s *server) post(o order) error {
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	_, err = readReply(http.Post(s.control+"/post", "application/json", bytes.NewReader(body)))
	return err
}

// traffic is what the server was asked.
type traffic struct {
	Requests        int64            `json:"requests"`
	MessageRequests map[string]int64 `json:"message_requests"`
	RateLimited     int64            `json:"rate_limited"`
}

// takeTraffic returns the counts and resets them.
func (s *server) takeTraffic() (t traffic, err error) {
	body, err := readReply(http.Get(s.control + "/stats?reset"))
	if err == nil {
		err = json.Unmarshal(body, &t)
	}
	return t, err
}

func readReply(response *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s; check --control", response.Request.URL, response.Status)
	}
	return io.ReadAll(response.Body)
}
