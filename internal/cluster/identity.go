package cluster

import (
	"crypto/sha256"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// tokenGroup begins the extra group of every token that machina mints. The admission policy in config/rbac
// allows such a token one extra group only.
const tokenGroup = "system:bootstrappers:machina"

func machineGroup(uid types.UID) string { return tokenGroup + ":" + string(uid) }

// tokenIDs derives the ids that a Machine's token may have, so that none need be stored.
// An id has only 31 bits; the second serves when another token has the first.
func tokenIDs(uid types.UID) []string {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyz"
	const n = bootstrapapi.BootstrapTokenIDBytes
	sum := sha256.Sum256([]byte(uid))
	for i, b := range sum {
		sum[i] = alphabet[int(b)%len(alphabet)]
	}
	return []string{string(sum[:n]), string(sum[n : 2*n])}
}

// MachineUID returns the UID of the Machine whose token a caller with these groups claims to hold, or nothing.
func MachineUID(groups []string) types.UID {
	for _, group := range groups {
		if uid, ok := strings.CutPrefix(group, machineGroup("")); ok {
			return types.UID(uid)
		}
	}
	return ""
}

// HoldsMintedToken reports whether the API server knew a caller by the token minted for this Machine.
func HoldsMintedToken(m *v1alpha3.Machine, username string, groups []string) bool {
	id, ok := strings.CutPrefix(username, bootstrapapi.BootstrapUserPrefix)
	return ok && slices.Contains(tokenIDs(m.UID), id) && slices.Contains(groups, machineGroup(m.UID))
}

// HoldsToken reports whether the API server knew a caller by the token that ref names. ref may be nil.
func HoldsToken(ref *v1alpha3.BootstrapTokenRef, username string) bool {
	id, ok := strings.CutPrefix(username, bootstrapapi.BootstrapUserPrefix)
	return ok && ref != nil && ref.Name == bootstrapapi.BootstrapTokenSecretPrefix+id
}
