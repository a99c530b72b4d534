package lab

import (
	"net"
	"time"
)

// Delayed relays TCP to an address, holding everything back by half the round trip each way.
// It stands in for netem, which not every kernel has, and does not model TCP's own slow start.
func Delayed(to string, roundTrip time.Duration) (net.Listener, error) {
	listener, err := net.Listen("tcp", IP+":0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			time.Sleep(roundTrip) // TCP's handshake
			far, err := net.Dial("tcp", to)
			if err != nil {
				near.Close()
				continue
			}
			go copyLate(near, far, roundTrip/2)
			go copyLate(far, near, roundTrip/2)
		}
	}()
	return listener, nil
}

func copyLate(from, to net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	line := make(chan packet, 4096)
	go func() {
		defer close(line)
		buffer := make([]byte, 256<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			line <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
		}
	}()
	defer to.Close()
	for p := range line {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction's end closes this one
	}
}
