package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A LinkShape slows a host's eth0, in each direction. The zero value does not.
type LinkShape struct {
	// Delay is added to every packet, so a round trip takes twice this longer. It needs a kernel
	// with netem.
	Delay time.Duration
	// BitsPerSecond limits the rate.
	BitsPerSecond int
}

// CutLink silently drops all of the host's traffic until [Host.RestoreLink], even over a reboot.
func (h *Host) CutLink(ctx context.Context) error { return h.setLink(ctx, true) }

// RestoreLink undoes [Host.CutLink].
func (h *Host) RestoreLink(ctx context.Context) error { return h.setLink(ctx, false) }

// CutSSH silently drops the traffic of port 22 on eth0 and eth1, open connections included, until
// [Host.RestoreSSH]. To have connections refused instead, stop ssh.service.
func (h *Host) CutSSH(ctx context.Context) error {
	return h.lab.fabric.nft(ctx, "add "+h.sshBlock())
}

// RestoreSSH undoes [Host.CutSSH].
func (h *Host) RestoreSSH(ctx context.Context) error {
	// Adding first makes it no error if SSH was not cut.
	return h.lab.fabric.nft(ctx, "add "+h.sshBlock()+"; delete "+h.sshBlock())
}

// ShapeLink replaces the shape of the host's link, which lasts over reboots. The error wraps
// [ErrUnsupported] if the kernel cannot do it.
func (h *Host) ShapeLink(ctx context.Context, shape LinkShape) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.boot == nil {
		return h.errOff()
	}
	if err := h.applyShape(ctx, shape); err != nil {
		return err
	}
	h.shape = shape
	return nil
}

func (h *Host) applyShape(ctx context.Context, shape LinkShape) error {
	qdisc := "pfifo limit 1000"
	switch {
	case shape.Delay > 0:
		qdisc = fmt.Sprintf("netem limit 100000 delay %dus rate %dbit", shape.Delay.Microseconds(), shape.BitsPerSecond)
	case shape.BitsPerSecond > 0:
		qdisc = fmt.Sprintf("tbf rate %dbit burst %d latency 200ms", shape.BitsPerSecond, max(16<<10, shape.BitsPerSecond/800))
	}
	replace := func(device string) []string { return strings.Fields("qdisc replace dev " + device + " root " + qdisc) }
	if out, err := output(command(ctx, "tc", replace(h.networks[0].port(h.number))...)); strings.Contains(out, "qdisc kind is unknown") {
		return fmt.Errorf("%w: the kernel lacks the %s queueing discipline", ErrUnsupported, strings.Fields(qdisc)[0])
	} else if err != nil {
		return err
	}
	return run(ctx, "nsenter", slices.Concat([]string{"--target", h.boot.pid(), "--net", "tc"}, replace("eth0"))...)
}

func (h *Host) sshBlock() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return fmt.Sprintf("element bridge lab no_ssh { %s, %s }", h.networks[0].port(h.number), secondNetwork.port(h.number))
}

func (h *Host) setLink(ctx context.Context, cut bool) (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.linkCut = cut
	if h.boot == nil {
		return nil
	}
	for _, n := range h.networks {
		err = errors.Join(err, ip(ctx, h.patchCable(n)))
	}
	return err
}

// patchCable cuts a link by taking it off the bridge, which the host cannot notice.
func (h *Host) patchCable(n network) string {
	if h.linkCut {
		return fmt.Sprintf("link set %s up nomaster", n.port(h.number))
	}
	return fmt.Sprintf("link set %s up master %s", n.port(h.number), n.bridge())
}

func (h *Host) chooseAddresses(ctx context.Context) (err error) {
	first := mainNetwork
	if bastion := h.options.Behind; bastion != nil {
		if first, err = bastion.guardedNetwork(ctx); err != nil {
			return err
		}
	}
	h.networks, h.IP = []network{first}, first.address(h.number)
	if h.options.IPv6Only {
		if err := h.lab.addIPv6(ctx); err != nil {
			return err
		}
		h.IP = address6(h.number)
	}
	if h.options.SecondNIC {
		h.networks, h.SecondIP = append(h.networks, secondNetwork), secondNetwork.address(h.number)
	}
	return ip(ctx, fmt.Sprintf("route add %s via %s", h.podSubnet(), h.IP))
}

// guardedNetwork returns the network behind the host, which it gains a card on at first use.
func (h *Host) guardedNetwork(ctx context.Context) (network, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.guarded != 0 {
		return h.guarded, nil
	}
	n, err := h.lab.fabric.addHiddenNetwork(ctx)
	if err != nil {
		return 0, err
	}
	h.guarded, h.networks = n, append(h.networks, n)
	if h.boot == nil {
		return n, nil
	}
	return n, h.plugIn(ctx, len(h.networks)-1)
}

// plugIn gives the current boot one of its network cards. The caller holds h.mu.
func (h *Host) plugIn(ctx context.Context, card int) error {
	n, name := h.networks[card], fmt.Sprintf("eth%d", card)
	cable := fmt.Sprintf("link add %s type veth peer name %s address %s netns %s", n.port(h.number), name, n.mac(h.number), h.boot.pid())
	if err := ip(ctx, cable, h.patchCable(n)); err != nil {
		return err
	}
	address, gateway := n.address(h.number)+"/16", n.gateway()
	if card == 0 && h.options.IPv6Only {
		address, gateway = h.IP+"/64 nodad", IPv6
	}
	settings := fmt.Sprintf("address add %s dev %s\nlink set %[2]s up\n", address, name)
	if card == 0 {
		settings += "link set lo up\nroute add default via " + gateway + "\n"
	}
	if err := feed(command(ctx, "nsenter", "--target", h.boot.pid(), "--net", "ip", "-batch", "-"), settings); err != nil {
		return err
	}
	if card == 0 && h.shape != (LinkShape{}) {
		return h.applyShape(ctx, h.shape)
	}
	return nil
}

// unplug frees the cables' names now. The kernel does so only some time after the host has ended.
func (h *Host) unplug() {
	for _, n := range h.networks {
		_ = ip(context.Background(), "link delete "+n.port(h.number)) // the kernel may have been first
	}
}
