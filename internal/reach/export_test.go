package reach

import "time"

// Hurry shortens the periods that tests would otherwise have to sit out.
func (d *Dialer) Hurry(heartbeat, idle, backoff time.Duration) {
	d.heartbeat, d.bastions.idle, d.bastions.backoff = heartbeat, idle, backoff
}

// Remembered counts what the Dialer keeps for bastions, back-offs aside.
func (d *Dialer) Remembered() int {
	p := d.bastions
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.bastions) + len(p.links) + len(p.attempts)
}
