package provision

import "context"

// reboot carries out the spec's counter, or a pool's remedy. The record says which boot a counter was
// to end, so a controller that dies with the host does not reboot it twice.
func (v *visit) reboot(ctx context.Context) error {
	if err := v.inspectJoined(ctx); err != nil {
		return err
	}
	next, boot := *v.record, v.hide.word(v.facts.last("boot"))
	asked := v.Machine.Spec.Operations.RebootCounter
	isRemedy := v.Machine.Status.Disruption == nil
	if !isRemedy && asked <= next.Operations.RebootCounter && next.RebootFrom != boot {
		return nil
	}
	next.Operations.RebootCounter, next.RebootFrom = max(asked, next.Operations.RebootCounter), boot
	v.progress.begin("reboot")
	_, err := v.run(ctx, v.script("reboot", "reboot").call("save_record", next.text()).call("reboot_soon"))
	return err
}
