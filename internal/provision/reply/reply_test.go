package reply

import (
	"reflect"
	"testing"
)

func FuzzRepliesAreTheSameHoweverTheyAreCutUp(f *testing.F) {
	f.Add([]byte("noise\nmachina:clock=12\nmachina:address=eth0 10.0.0.1/24\n"), uint8(3))
	f.Add([]byte("machina:\nmachina:=\nmachina:free=x\nmachina:program=\nmachina:certificate=!"), uint8(0))
	f.Fuzz(func(t *testing.T, said []byte, piece uint8) {
		whole, cut := &Replies{}, &Replies{}
		_, wholeErr := whole.Write(said)
		for rest := said; len(rest) > 0 && wholeErr == nil; rest = rest[min(len(rest), int(piece)+1):] {
			if _, err := cut.Write(rest[:min(len(rest), int(piece)+1)]); err != nil {
				t.Fatal(err)
			}
		}
		if wholeErr == nil && (!reflect.DeepEqual(whole.values, cut.values) || len(cut.other) > maxOtherBytes) {
			t.Fatalf("%q is read differently in pieces", said)
		}
	})
}
