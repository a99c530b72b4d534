package preview

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/json"

	"unbounded-kube.io/machina/internal/excerpt"
)

// A plan's output ends up in the log of a CI job, so none of its errors may quote a Secret, whether that is the file's
// or the cluster's. Parsers and the API server quote freely, so only what is known to hold no value is passed on.

var (
	// yamlSyntax matches the errors of the YAML scanner, which are fixed phrases.
	yamlSyntax = regexp.MustCompile(`yaml: (line \d+: )?(could not find|did not find|found|mapping|block sequence|control characters) [^\n]*`)
	// wrongType matches the decoder's, which name a field. Only a number that is too large is quoted, after its type.
	wrongType = regexp.MustCompile(`cannot unmarshal (\w+).* into Go struct field \w+\.(\S+) of type`)
	// echoedPatch is how the API server begins to refuse a patch: with the whole object that it would have made.
	echoedPatch = regexp.MustCompile(`^.*?patch: Invalid value: "(\\.|[^"\\])*": `)
)

func yamlRefusal(err error, objectsBefore int) error {
	if cause := yamlSyntax.FindString(err.Error()); cause != "" {
		return fmt.Errorf("in the document after object %d: %s", objectsBefore, cause)
	}
	return fmt.Errorf("the document after object %d is not valid YAML or JSON; put a value in quotes if it begins with a character such as *, ! or {", objectsBefore)
}

// checkSecret finds what the API server could not decode, since it would then quote the Secret.
func checkSecret(m Manifest) error {
	text, err := m.MarshalJSON()
	if err != nil {
		return err
	}
	unknownFields, err := json.UnmarshalStrict(text, &corev1.Secret{})
	if err == nil {
		return oneLine(errors.Join(unknownFields...))
	}
	if found := wrongType.FindStringSubmatch(err.Error()); found != nil {
		return fmt.Errorf("%s has a value of the wrong type (%s); put text in quotes", found[2], found[1])
	}
	return errors.New("a value under data is not base64, or a time is misspelt; plain text goes under stringData")
}

// serverRefusal gives the cause of err, which may be nil, in one line.
func serverRefusal(m Manifest, err error) error {
	var status *apierrors.StatusError
	if m.GetKind() != "Secret" || !errors.As(err, &status) || apierrors.IsUnauthorized(err) || isNotPermitted(err) {
		return oneLine(err)
	}
	var causes []string
	if details := status.ErrStatus.Details; details != nil {
		for _, cause := range details.Causes {
			causes = append(causes, cause.Field+": "+string(cause.Type))
		}
	}
	if causes == nil {
		causes = []string{string(status.ErrStatus.Reason)}
	}
	return fmt.Errorf("the API server refuses it (%s); kubectl apply --dry-run=server gives its full answer, which may quote the Secret", excerpt.List(causes, 3))
}

// isNotPermitted tells RBAC's refusal from a webhook's or a policy's, whose words are not known.
func isNotPermitted(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), `resource "secrets" in API group`)
}

func oneLine(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(excerpt.Head(strings.Join(strings.Fields(echoedPatch.ReplaceAllString(err.Error(), "")), " "), 600))
}
