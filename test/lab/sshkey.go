package lab

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"

	"golang.org/x/crypto/ssh"
)

// writeSSHKey does what ssh-keygen -t kind -f path does.
func writeSSHKey(path, kind string) (private []byte, signer ssh.Signer, err error) {
	var key crypto.Signer
	switch kind {
	case "rsa":
		key, err = rsa.GenerateKey(rand.Reader, 2048)
	case "ecdsa":
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	default:
		_, key, err = ed25519.GenerateKey(rand.Reader)
	}
	if err != nil {
		return nil, nil, err
	}
	if signer, err = ssh.NewSignerFromSigner(key); err != nil {
		return nil, nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return nil, nil, err
	}
	private = pem.EncodeToMemory(block)
	return private, signer, errors.Join(
		writeFile(path, private, 0o600),
		writeFile(path+".pub", ssh.MarshalAuthorizedKey(signer.PublicKey()), 0o644),
	)
}
