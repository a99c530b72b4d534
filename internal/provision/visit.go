package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/excerpt"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/reach"
)

// visit is one login to one host.
type visit struct {
	*MachineProvisioner
	Request
	conn     *reach.Conn
	hide     redactor
	progress *tracker

	facts *facts
	// record is this Machine's, and recordText is what the host holds now, against which every change is checked.
	record     *Record
	recordText string

	token      string
	registered bool
	repairs    []string
	trouble    string
}

func (p *MachineProvisioner) newVisit(conn *reach.Conn, req Request) *visit {
	v := &visit{MachineProvisioner: p, Request: req, conn: conn}
	v.progress = &tracker{tell: func(progress Progress) {
		progress.Host = v.hostFacts()
		req.Observer.Progress(progress)
	}}
	v.hide.add(req.Target.Secrets()...)
	v.hide.addPasswordOf(p.Config.Artifacts.Mirror)
	if req.Goal != nil {
		v.hide.addPasswordOf(req.Goal.Spec.Proxy.HTTP)
		v.hide.addPasswordOf(req.Goal.Spec.Proxy.HTTPS)
	}
	return v
}

func (v *visit) report(err error) Report {
	r := Report{
		LoggedIn: true, Fingerprint: v.conn.Fingerprint(), Pins: v.conn.Pins(),
		Registered: v.registered, Repairs: v.repairs, Log: v.progress.finish(err),
	}
	if v.facts != nil {
		r.Host, r.Record = v.hostFacts(), v.record
		r.KubeletStarted = v.facts.kubeletStarted
		r.CertificateLost = v.facts.certificateLost && !v.registered
	}
	return r
}

// script starts a command that changes the host only while the record is the one that was read.
func (v *visit) script(name string, files ...string) *script {
	return newScript(name, files...).set("RECORD", v.recordText)
}

// run runs a short script while the connection waits. Anything that must outlive the connection is a job.
func (v *visit) run(ctx context.Context, s *script) (*replies, error) {
	limit := v.Config.ProvisioningTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timedOut(s.name, limit, ""))
	defer cancel()
	out := &replies{}
	return out, v.exchange(ctx, s.name, reach.Command{Script: s.String()}, out)
}

// exchange runs a command, and follows the record through whatever the command did to it.
func (v *visit) exchange(ctx context.Context, step string, cmd reach.Command, out *replies) error {
	cmd.Output = out
	code, err := v.conn.Run(ctx, cmd)
	out.endLine()
	if out.has("record") {
		err = cmp.Or(v.takeRecord(out.last("record")), err)
	}
	if out.has("kubelet_started") && v.facts != nil {
		v.facts.kubeletStarted = time.Unix(out.number("kubelet_started"), 0)
	}
	switch {
	case err != nil:
		return err
	case out.has("record_changed"):
		return errRecordChanged
	case code != 0:
		return stepFailed(step, fmt.Sprint(code), out, v.hide.clean(string(out.other)))
	case v.record == nil && !slices.Contains([]string{"inspect", "reset"}, step):
		return errRecordLost
	}
	return nil
}

func (v *visit) saveRecord(ctx context.Context, next Record) error {
	_, err := v.run(ctx, v.script("record").call("save_record", next.text()))
	return err
}

// takeRecord believes the host's record, unless it is someone else's.
func (v *visit) takeRecord(text string) error {
	v.record, v.recordText = nil, text
	if text == "" {
		return nil
	}
	record, err := parseRecord(text)
	switch {
	case err != nil:
		return err
	case !record.Cluster.same(clusterID(v.Cluster)):
		return failure.Errorf(v1alpha3.ReasonHostInUse, "%w: Machine %s of the cluster at %s; delete that Machine first", errNotOurs, record.Machine, v.hide.word(record.Cluster.Endpoint))
	case record.Machine != v.Machine.Name:
		return failure.Errorf(v1alpha3.ReasonHostInUse, "%w: Machine %s; correct ssh.host, or delete that Machine, which resets the host", errNotOurs, record.Machine)
	case record.State == Joined && record.Node != v.Machine.NodeName():
		// Believing it would let a host choose the name for which it is given a certificate.
		return failure.Errorf(v1alpha3.ReasonHostInUse, "the host joined as Node %s; create the Machine with that name in kubernetes.nodeRef", record.Node)
	}
	if back := record.RolledBack; back != nil {
		back.Message = excerpt.Head(v.hide.clean(back.Message), maxMessage)
	}
	v.record = record
	return nil
}

var errNotOurs = errors.New("the host already has an owner")

// scriptReasons are those that a script may give. A host cannot make up others.
var scriptReasons = []v1alpha3.Reason{
	v1alpha3.ReasonArtifactUnavailable, v1alpha3.ReasonTimedOut, v1alpha3.ReasonJoinTimedOut, v1alpha3.ReasonResetBlocked,
}

func stepFailed(step, code string, out *replies, output string) error {
	reason := v1alpha3.Reason(out.last("reason"))
	if !slices.Contains(scriptReasons, reason) {
		reason = v1alpha3.ReasonStepFailed
	}
	return failure.Errorf(reason, "step %s failed with exit code %s: %s", step, code, cmp.Or(lastLines(output, 8), "it printed nothing"))
}

func timedOut(step string, limit time.Duration, output string) error {
	text := fmt.Sprintf("step %s was stopped, having had %s; see what holds it up on the host, or raise provisioningTimeout\n%s", step, limit, lastLines(output, 8))
	return failure.Errorf(v1alpha3.ReasonTimedOut, "%s", strings.TrimSpace(text))
}
