package v1alpha3

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Verify configures the test pod. After a join and after each change, machina starts one small pod on the node, reads
// its log and deletes it.
type Verify struct {
	// Image is the test pod's image. It must be able to run as a user other than root. Default: the node's pause image.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^([a-zA-Z0-9\[][a-zA-Z0-9._:/@\[\]-]*)?$`
	Image string `json:"image,omitempty"`
	// Skip turns the test pod off. A change then succeeds as soon as the node is Ready.
	// +optional
	Skip bool `json:"skip,omitempty"`
}

// Verification is what came of starting a pod on the node.
type Verification struct {
	// Result is Pending, Passed, Failed or Unknown.
	Result VerificationResult `json:"result"`
	// Reason is the reason of the condition Verified.
	Reason Reason `json:"reason"`
	// Message gives the cause of a problem and how to fix it.
	// +optional
	Message string `json:"message,omitempty"`
	// Since is when the result last changed.
	Since metav1.Time `json:"since"`
	// Inputs is a hash of kubernetes.verify and of the annotation unbounded-kube.io/retry. When it changes, a pod is started again.
	// +optional
	Inputs string `json:"inputs,omitempty"`
}

// VerificationResult says whether a pod starts on a node.
type VerificationResult string

// The results.
const (
	VerificationPending VerificationResult = "Pending"
	VerificationPassed  VerificationResult = "Passed"
	VerificationFailed  VerificationResult = "Failed"
	VerificationUnknown VerificationResult = "Unknown" // it could not be tried
)

// NewVerification is one that has yet to be made.
func NewVerification(now metav1.Time) *Verification {
	return &Verification{Result: VerificationPending, Reason: ReasonVerifying, Since: now}
}

// IsPending is false for nil.
func (v *Verification) IsPending() bool { return v != nil && v.Result == VerificationPending }

// HasFailed is false for nil.
func (v *Verification) HasFailed() bool { return v != nil && v.Result == VerificationFailed }

// HasPassed also holds for a node whose test pod is turned off. It is false for nil.
func (v *Verification) HasPassed() bool {
	return v != nil && (v.Result == VerificationPassed || v.Reason == ReasonSkipped)
}
