package lab

import (
	"fmt"
	"io"
	"net"
	"os"
)

// forwardFromOutside passes connections to the launcher's loopback port, whose address it returns,
// on to target. A socket stays in the network namespace where it was made.
func forwardFromOutside(target string) (string, error) {
	socket := os.NewFile(listenerFD, "listener")
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err != nil {
		return "", fmt.Errorf("take over the loopback port: %w", err)
	}
	go forwardAll(listener, target)
	return listener.Addr().String(), nil
}

func forwardAll(listener net.Listener, target string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go forward(client, target)
	}
}

// forward leaves errors to the two ends, which see their connections close.
func forward(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}
