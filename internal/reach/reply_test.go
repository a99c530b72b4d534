package reach

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

const testNonce = "NONCENONCENONCE"

func frame(word string) string { return frameStart + testNonce + word + "\n" }

// chunked returns at most size bytes from each Read.
type chunked struct {
	io.Reader
	size int
}

func (c chunked) Read(p []byte) (int, error) { return c.Reader.Read(p[:min(len(p), c.size)]) }

func FuzzOutputArrivesExactlyHoweverItIsSplit(f *testing.F) {
	for i, output := range []string{"", "no newline", "\x1e", "\x1e\x1eNONCE", "\x1eOTHER0\n", "\x00\xff\r\n", strings.Repeat("\x1eNON", 5000)} {
		f.Add("noise\x1e", output, uint8(i*40), uint16(0))
		f.Add("", output, uint8(255), uint16(i*1500))
	}
	f.Fuzz(func(t *testing.T, noise, output string, code uint8, size uint16) {
		if strings.Contains(noise, frameStart+testNonce) || strings.Contains(output, frameStart+testNonce) {
			t.Skip()
		}
		reply := noise + frame("begin") + output + frame(fmt.Sprint(code))
		r := newReplyReader(chunked{strings.NewReader(reply + reply), int(size) + 1})
		for range 2 {
			var got bytes.Buffer
			if gotCode, err := r.result(testNonce, &got); err != nil || gotCode != int(code) || got.String() != output {
				t.Fatalf("got %q, %d, %v; want %q, %d", &got, gotCode, err, output, code)
			}
		}
	})
}

func FuzzOnlyAWholeFrameIsAResult(f *testing.F) {
	for _, end := range []string{"", frame("0"), frame("256"), frame("-1"), frame(""), frame("begin"), frame("0")[:8], frameStart + testNonce + "0"} {
		f.Add(frame("begin") + "output" + end)
		f.Add(end)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		var output bytes.Buffer
		code, err := newReplyReader(iotest.DataErrReader(strings.NewReader(reply))).result(testNonce, &output)
		if err != nil && !errors.Is(err, errShellEnded) || !strings.Contains(reply, output.String()) {
			t.Fatalf("got %q, %v", &output, err)
		}
		whole := frame("begin") + output.String() + frameStart + testNonce
		if _, rest, ok := strings.Cut(reply, whole); err == nil && (!ok || code > 255 || !strings.Contains(rest, fmt.Sprintln(code))) {
			t.Fatalf("took %d for the result of %q", code, reply)
		}
	})
}
