package provision

import (
	"net/url"
	"slices"
	"strings"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
)

type variable struct{ name, value string }

// proxyVariables come in both cases, since programs disagree about which they read.
func proxyVariables(p v1alpha3.Proxy, info cluster.ClusterInfo) []variable {
	if p.HTTP == "" && p.HTTPS == "" {
		return nil
	}
	direct := slices.Concat(p.NoProxy, []string{
		apiServerURL(info).Hostname(), info.ServiceIP, "localhost", "127.0.0.0/8", "::1", ".svc", "." + info.Domain,
		"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7",
	})
	direct = slices.DeleteFunc(direct, func(s string) bool { return s == "" })
	var all []variable
	for _, v := range []variable{{"HTTP_PROXY", p.HTTP}, {"HTTPS_PROXY", p.HTTPS}, {"NO_PROXY", strings.Join(direct, ",")}} {
		if v.value != "" {
			all = append(all, v, variable{strings.ToLower(v.name), v.value})
		}
	}
	return all
}

func apiServerURL(info cluster.ClusterInfo) *url.URL {
	u, err := url.Parse(info.APIServer)
	if err != nil {
		return &url.URL{} // ResolveClusterInfo has parsed it
	}
	return u
}

var envEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")

// envLine renders one line of a systemd EnvironmentFile.
func envLine(name, value string) string { return name + `="` + envEscapes.Replace(value) + "\"\n" }
