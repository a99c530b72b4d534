// Package reach gets to a host and becomes root on it.
//
// TargetFor reads how from a Machine and its Secrets. A Dialer then probes the host, directly or through
// shared connections to its bastions, checks its key, logs in and starts one root shell, in which a Conn
// runs any number of scripts. Errors carry a reason (see package failure) and name the hop that failed.
package reach
