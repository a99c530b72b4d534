package sshtest

import (
	"crypto/ed25519"
	"encoding/pem"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Key is a key pair for a user or a server.
type Key struct {
	ssh.Signer
	// PEM is the private key as ssh-keygen saves it, for a Secret.
	PEM []byte
}

// NewKey returns a new Ed25519 key.
func NewKey() Key {
	// None of these fails for a key of this type.
	_, private, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(private)
	block, _ := ssh.MarshalPrivateKey(private, "")
	return Key{Signer: signer, PEM: pem.EncodeToMemory(block)}
}

// KeyText returns a key as "type base64".
func KeyText(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}
