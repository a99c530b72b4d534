package v1alpha3

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MachineStatus is what machina last saw of a host and its Node.
type MachineStatus struct {
	// Phase is a one-word summary for people. Programs should read the conditions.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// Message says what is happening, or what is wrong and how to fix it.
	// +optional
	Message string `json:"message,omitempty"`
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Ready, SSHReachable, Provisioned, NodeReady, UpToDate and Verified. True is the healthy state of
	// each.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// NodeRef names the Node once the host has joined.
	// +optional
	NodeRef *NodeRef `json:"nodeRef,omitempty"`
	// ProviderID is the Node's providerID, if that is not the default.
	// +optional
	ProviderID string `json:"providerID,omitempty"`
	// KubernetesVersion is the version that kubelet reports. During an upgrade it can differ from the spec.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// SettingsVersion is a hash of the versions, settings, labels and taints that the node should have.
	// +optional
	SettingsVersion string `json:"settingsVersion,omitempty"`
	// ObservedSettingsVersion is the same hash for what the node has now.
	// +optional
	ObservedSettingsVersion string `json:"observedSettingsVersion,omitempty"`

	// GoalSource says where the node's desired settings come from: Machine, MachinePool or AKS.
	// +optional
	GoalSource GoalSource `json:"goalSource,omitempty"`

	// AKS is the Machine's registration in an AKS agent pool, if the controller's config sets aks.clusterID.
	// +optional
	AKS *AKSStatus `json:"aks,omitempty"`

	// SSH describes the host's key.
	// +optional
	SSH SSHStatus `json:"ssh,omitzero"`
	// Host is what machina learned about the host over SSH.
	// +optional
	Host *HostFacts `json:"host,omitempty"`

	// Step names the step that is running on the host now.
	// +optional
	Step string `json:"step,omitempty"`
	// Transfer is the progress of the programs that are being sent to the host.
	// +optional
	Transfer *Transfer `json:"transfer,omitempty"`

	// Failure says why the last attempt on the host failed.
	// +optional
	Failure *Failure `json:"failure,omitempty"`
	// Attempts counts the attempts that have failed in a row.
	// +optional
	Attempts int32 `json:"attempts,omitempty"`
	// NextAttemptTime is when machina tries again, unless the spec or a Secret changes first.
	// +optional
	NextAttemptTime *metav1.MicroTime `json:"nextAttemptTime,omitempty"`

	// Applied describes what is installed on the host. It is absent until the host has joined.
	// +optional
	Applied *Applied `json:"applied,omitempty"`
	// Fields are the settings that the host has, against which a change is described.
	// Internal to machina.
	// +optional
	Fields Fields `json:"fields,omitzero"`
	// Requested has the counters of spec.operations that are yet to be carried out, so that a withdrawal is noticed.
	// Internal to machina.
	// +optional
	Requested Operations `json:"requested,omitzero"`
	// Disruption is the change in progress, such as a restart, an upgrade, a reboot or a reset. Unless its harm is None,
	// the Machine counts against maxUnavailable.
	// +optional
	Disruption *Disruption `json:"disruption,omitempty"`
	// Waiting lists the changes that are due and may not begin yet, the most urgent first.
	// +optional
	// +listType=atomic
	Waiting []Waiting `json:"waiting,omitempty"`
	// Drained is set from the end of a drain until the node is uncordoned.
	// +optional
	Drained *Drained `json:"drained,omitempty"`
	// NeedsDrain is the hash of an update that turned out to need a drain, though it changes no version.
	// Internal to machina.
	// +optional
	NeedsDrain string `json:"needsDrain,omitempty"`
	// Verification is the result of the test pod, from which the condition Verified is derived.
	// Internal to machina.
	// +optional
	Verification *Verification `json:"verification,omitempty"`
	// RolledBack describes a change that broke this node and was undone. It is not tried again until the spec changes or
	// you run `machina retry`.
	// +optional
	RolledBack *RolledBack `json:"rolledBack,omitempty"`

	// NextWindow is when the next maintenance window opens. It is set only while a change waits for it.
	// +optional
	NextWindow *metav1.Time `json:"nextWindow,omitempty"`
	// SettlingSince is when the node's last change ended. It is set until the node has been Ready for maintenance.settle.
	// +optional
	SettlingSince *metav1.Time `json:"settlingSince,omitempty"`
	// OutOfServiceSince is when the node was drained for spec.outOfService. It is set until the node is back in service.
	// +optional
	OutOfServiceSince *metav1.Time `json:"outOfServiceSince,omitempty"`
	// Runs has this Machine's state in each MachineOperation that is unfinished, and in the last few that have ended.
	// +optional
	// +listType=atomic
	Runs []Run `json:"runs,omitempty"`
	// History lists the last twenty changes, oldest first.
	// +optional
	// +listType=atomic
	History []Change `json:"history,omitempty"`

	// Pool names the MachinePool that this Machine is a member of.
	// +optional
	Pool string `json:"pool,omitempty"`
	// Membership describes the Machine's place in its pool.
	// +optional
	Membership Membership `json:"membership,omitzero"`
}

// SSHStatus describes a host's key.
type SSHStatus struct {
	// Fingerprint is the fingerprint of the key that the host showed at the last login.
	// +optional
	Fingerprint string `json:"fingerprint,omitempty"`
	// Offered is a key that a server showed and machina refused. `machina trust` accepts it.
	// +optional
	Offered *OfferedKey `json:"offered,omitempty"`
	// Pinned is a copy of the annotation unbounded-kube.io/host-keys, from which the annotation is restored if it is
	// removed.
	// Internal to machina.
	// +optional
	Pinned *PinnedKeys `json:"pinned,omitempty"`
	// Inputs is a salted hash of spec.ssh and its Secrets at the last attempt. When it changes, machina logs in at once.
	// Internal to machina.
	// +optional
	Inputs string `json:"inputs,omitempty"`
}

// OfferedKey is a host key that machina does not trust.
type OfferedKey struct {
	// Bastion is the host:port of the bastion that showed the key. It is absent if the host itself did.
	// +optional
	Bastion string `json:"bastion,omitempty"`
	// Key is the public key, as "type base64".
	Key string `json:"key"`
}

// HostFacts describe a host.
type HostFacts struct {
	// Hostname is the host's own name.
	// +optional
	Hostname string `json:"hostname,omitempty"`
	// OS names the distribution.
	// +optional
	OS string `json:"os,omitempty"`
	// Kernel is the kernel's release.
	// +optional
	Kernel string `json:"kernel,omitempty"`
	// Architecture is amd64, arm64, or whatever else the kernel reports.
	// +optional
	Architecture string `json:"architecture,omitempty"`

	Hardware `json:",inline"`

	// RebootRequired is set while a host that has joined reports that it needs a reboot.
	// +optional
	RebootRequired *RebootRequired `json:"rebootRequired,omitempty"`
	// Addresses are the only addresses for which machina approves kubelet's serving certificate.
	// +optional
	// +listType=atomic
	Addresses []string `json:"addresses,omitempty"`
	// Trouble is what machina found on the host that may explain why the node is not Ready.
	// +optional
	Trouble string `json:"trouble,omitempty"`
	// Warnings are the problems that the last inspection found on the host and could not repair.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`
	// NotInForce says which declared settings something on the host overrides, and how to fix that.
	// +optional
	// +listType=atomic
	NotInForce []string `json:"notInForce,omitempty"`
	// APIServer is the address and the CAs in kubelet's kubeconfig on the host.
	// +optional
	APIServer APIServer `json:"apiServer,omitzero"`
	// NoRuntime says that the host has no container runtime of its own.
	// +optional
	NoRuntime bool `json:"noRuntime,omitempty"`
	// SandboxImage is the pause image of the host's own runtime, if the node uses that runtime.
	// +optional
	SandboxImage string `json:"sandboxImage,omitempty"`
}

// APIServer is how a kubelet reaches and verifies the API server.
type APIServer struct {
	// URL is the address that kubelet calls.
	URL string `json:"url"`
	// CA has the start of the hash of each CA's public key, as in kubeadm's --discovery-token-ca-cert-hash.
	// +optional
	CA string `json:"ca,omitempty"`
}

// Transfer is the progress of a delivery.
type Transfer struct {
	// SentBytes is the number of bytes that have reached the host.
	SentBytes int64 `json:"sentBytes"`
	// TotalBytes is the number of bytes that the host needs.
	TotalBytes int64 `json:"totalBytes"`
}

// Failure is a failed attempt on a host.
type Failure struct {
	// Reason names the kind of failure.
	Reason Reason `json:"reason"`
	// Message gives the cause and how to fix it.
	Message string `json:"message"`
	// Inputs is a salted hash of the spec and the Secrets that were used. When it changes, machina retries at once.
	// Internal to machina.
	Inputs string `json:"inputs"`
	// Disruption is the kind of change that failed. If it is set, only that kind waits for nextAttemptTime.
	// Internal to machina.
	// +optional
	Disruption DisruptionKind `json:"disruption,omitempty"`
}

// Applied is what a host has, as its own record tells.
type Applied struct {
	// Settings is a hash of the versions and of kubelet's and the runtime's settings.
	// Internal to machina.
	Settings string `json:"settings"`
	// NodeIP is the value of spec.nodeIP that the host uses.
	// Internal to machina.
	// +optional
	NodeIP string `json:"nodeIP,omitempty"`
	// Release has the installed versions. They are used for the fields that the spec leaves out.
	Release Release `json:"release"`
	// Staged is the hash of other settings whose files are already on the host.
	// Internal to machina.
	// +optional
	Staged string `json:"staged,omitempty"`
	// Operations has the values of spec.operations that have been carried out.
	// +optional
	Operations Operations `json:"operations,omitzero"`
	// NodeLabels are the labels that machina put on the Node.
	// Internal to machina.
	// +optional
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`
	// Taints are the taints that machina put on the Node.
	// Internal to machina.
	// +optional
	// +listType=atomic
	Taints []string `json:"taints,omitempty"`
	// Time is when machina learned that the host had joined.
	Time metav1.Time `json:"time"`
	// Joining is Registering until the Node has been seen, and then Starting until it has been Ready.
	// Internal to machina.
	// +optional
	Joining JoinStage `json:"joining,omitempty"`
	// NodeMissingSince is when machina found that the Node was gone.
	// Internal to machina.
	// +optional
	NodeMissingSince *metav1.Time `json:"nodeMissingSince,omitempty"`
	// NodeDeletions counts the times in a row that the Node was deleted soon after it had registered.
	// Internal to machina.
	// +optional
	NodeDeletions int32 `json:"nodeDeletions,omitempty"`
	// JoinedWith is the API server address and the CAs that the host joined with. A later change to them is part of the
	// hash in settings.
	// Internal to machina.
	// +optional
	JoinedWith *Link `json:"joinedWith,omitempty"`
	// Hooks are the hooks that ran at the join. If an earlier release joined the host, they are the hooks that the spec
	// had when this release first inspected it.
	// Internal to machina.
	// +optional
	Hooks *RanHooks `json:"hooks,omitempty"`
	// Adoption is set for a node that another tool set up.
	// Internal to machina.
	// +optional
	Adoption Adoption `json:"adoption,omitzero"`
	// Unfinished is the Update, Reboot or Reset that the host has begun and is not known to have completed.
	// Internal to machina.
	// +optional
	Unfinished HostChange `json:"unfinished,omitempty"`
}

// JoinStage says how far a node has come since kubelet got its certificate.
type JoinStage string

// The stages of a node that has not been Ready yet.
const (
	JoinRegistering JoinStage = "Registering"
	JoinStarting    JoinStage = "Starting"
)

// HostChange is a change of which the host's record tells.
type HostChange string

// The changes that a host may be in the middle of.
const (
	HostUpdate HostChange = "Update"
	HostReboot HostChange = "Reboot"
	HostReset  HostChange = "Reset"
)

// Release is what a host runs. Its values stand in for the fields that the spec leaves out.
type Release struct {
	// Kubernetes is kubelet's version.
	Kubernetes string `json:"kubernetes"`
	// Runtime holds the runtime's versions. It is absent when the host's own runtime is used.
	// +optional
	Runtime RuntimeVersions `json:"runtime,omitzero"`
	// SandboxImage is the pause image.
	// +optional
	SandboxImage string `json:"sandboxImage,omitempty"`
}

// Membership is a Machine's standing with a pool.
type Membership struct {
	// Since is when the Machine became a member.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`
	// Leaving is set once the pool has decided to remove the member. It becomes a spare again when its host has been
	// reset.
	// +optional
	Leaving bool `json:"leaving,omitempty"`
	// LeavingSince is when the pool decided that.
	// +optional
	LeavingSince *metav1.Time `json:"leavingSince,omitempty"`
	// Protected says that the pool has deletionProtection, so that the API server refuses to delete the Machine.
	// +optional
	Protected bool `json:"protected,omitempty"`
	// MovedOut names the pool that the Machine has left by getting its own spec.kubernetes.
	// Internal to machina.
	// +optional
	MovedOut *MovedOut `json:"movedOut,omitempty"`
	// StandIn says that the Machine was added in place of a member that is out of service. It is the first healthy member
	// to leave when that one returns.
	// +optional
	StandIn bool `json:"standIn,omitempty"`
	// Offered says that spec.kubernetes was removed from a node that has joined, so a pool may add it.
	// Internal to machina.
	// +optional
	Offered bool `json:"offered,omitempty"`
	// SetAside says why a pool stopped using this Machine. The pool does not try it again until the Machine's spec or the
	// pool's template changes.
	// +optional
	SetAside *SetAside `json:"setAside,omitempty"`
	// Remedy is the last remediation step that the pool tried on this member.
	// +optional
	Remedy *Remedy `json:"remedy,omitempty"`
}

// MovedOut keeps a member's place for a few minutes, so that its pool can be scaled down before a spare takes it.
type MovedOut struct {
	// Pool names the pool.
	Pool string `json:"pool"`
	// Time is when the Machine left.
	Time metav1.Time `json:"time"`
}

// SetAside keeps a Machine from being claimed again until its spec changes, or the pool's template does.
type SetAside struct {
	// Pool names the pool that set the Machine aside.
	Pool string `json:"pool"`
	// Template is a hash of the pool's template and its hooks' scripts at that time.
	// Internal to machina.
	Template string `json:"template"`
	// Generation is the Machine's generation at that time.
	// Internal to machina.
	Generation int64 `json:"generation"`
	// Message says what went wrong.
	Message string `json:"message"`
}

// Remedy is an attempt to bring an unhealthy member back.
type Remedy struct {
	// Action is Restart, which restarts kubelet and containerd, or Reboot.
	Action RemedyAction `json:"action"`
	// Since is when the pool requested the action or, once it is done, when it was carried out.
	Since metav1.Time `json:"since"`
	// Done is set once the action has been tried.
	// +optional
	Done bool `json:"done,omitempty"`
}

// RemedyAction is what a Remedy does.
type RemedyAction string

// The remedies, in the order in which they are tried.
const (
	RemedyRestart RemedyAction = "Restart"
	RemedyReboot  RemedyAction = "Reboot"
)

// Link is how a node and its control plane reach and trust each other.
type Link struct {
	// Endpoint is the API server's URL.
	Endpoint string `json:"endpoint"`
	// CA is a hash of the CA bundle with which kubelet verifies the API server.
	CA string `json:"ca"`
	// ClientCA is a hash of the CA bundle with which kubelet verifies its clients.
	ClientCA string `json:"clientCA"`
}

// RanHooks are the hooks that a join has run.
type RanHooks struct {
	// Digests has a hash of each hook and its script.
	// +optional
	// +listType=atomic
	Digests []string `json:"digests,omitempty"`
}

// IsBeingReset reports whether the host may have been touched by a reset, so that it is too late to call that off.
func (s *MachineStatus) IsBeingReset() bool {
	d := s.Disruption
	return s.Applied != nil && s.Applied.Unfinished == HostReset || d != nil && d.Harm == HarmWipe && d.Stage != StageDraining
}
