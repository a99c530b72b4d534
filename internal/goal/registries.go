package goal

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	corev1 "k8s.io/api/core/v1"

	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/fields"
)

// registryLogin is as containerd's config has it, and as a Docker config does.
type registryLogin struct {
	Username      string `json:"username" toml:"username,omitempty"`
	Password      string `json:"password" toml:"password,omitempty"`
	Auth          string `json:"auth" toml:"-"`
	IdentityToken string `json:"identitytoken" toml:"identitytoken,omitempty"`
}

// contacted is the host that containerd calls for a registry.
func contacted(registry string) string {
	if registry == "docker.io" || registry == "index.docker.io" {
		return "registry-1.docker.io"
	}
	return registry
}

func caPath(registry string) string { return registriesDir + "/" + registry + "/machina-ca.crt" }

// readRegistries returns the digests of their CAs and logins.
func (g *Goal) readRegistries(sources cluster.Sources) (digests []string, err error) {
	var problems []error
	g.authorities, g.logins = map[string]string{}, map[string]registryLogin{}
	for _, mirrors := range g.Spec.Runtime.RegistryMirrors {
		for _, mirror := range mirrors {
			if u, err := url.Parse(mirror); err == nil && u.User != nil {
				password, _ := u.User.Password()
				g.logins[u.Host] = registryLogin{Username: u.User.Username(), Password: password}
			}
		}
	}
	for _, host := range slices.Sorted(maps.Keys(g.Spec.Runtime.Registries)) {
		ca, caErr := g.readAuthority(host, sources)
		login, loginErr := g.readLogin(host, sources)
		if err := cmp.Or(caErr, loginErr); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", host, err))
		}
		digests, g.sourceFields = append(digests, host, ca, login), append(g.sourceFields, fields.Hidden("runtime.registries["+host+"]", ca+login))
	}
	for _, login := range g.logins {
		g.Secrets = append(g.Secrets, login.Password, login.IdentityToken, base64.StdEncoding.EncodeToString([]byte(login.Username+":"+login.Password)))
	}
	slices.Sort(g.Secrets)
	return digests, invalid("runtime.registries", problems)
}

func (g *Goal) readAuthority(host string, sources cluster.Sources) (digest string, err error) {
	ref := g.Spec.Runtime.Registries[host].CARef
	if ref == nil {
		return "", nil
	}
	from := cluster.SourceRef{Name: ref.Name}
	if _, inConfigMap := sources[from][ref.Key]; !inConfigMap && sources[cluster.SourceRef{Secret: true, Name: ref.Name}] != nil {
		from.Secret = true
	}
	value, err := valueOf(sources, from, ref.Key)
	if g.authorities[host] = string(cluster.CertificatesIn([]byte(value.Text))); err == nil && g.authorities[host] == "" {
		err = fmt.Errorf("%s holds no certificate as PEM under the key %s", from, ref.Key)
	}
	return Digest(g.authorities[host]), err
}

func (g *Goal) readLogin(host string, sources cluster.Sources) (digest string, err error) {
	ref := g.Spec.Runtime.Registries[host].CredentialsRef
	if ref == nil {
		return "", nil
	}
	from := cluster.SourceRef{Secret: true, Name: ref.Name}
	if config, ok := sources[from][corev1.DockerConfigJsonKey]; ok {
		login, found := loginIn(config.Text, host)
		if g.logins[contacted(host)] = login; !found {
			return "", fmt.Errorf("%s has no login for it", from)
		}
		return config.Digest, nil
	}
	user, userErr := valueOf(sources, from, corev1.BasicAuthUsernameKey)
	password, passwordErr := valueOf(sources, from, corev1.BasicAuthPasswordKey)
	if err := cmp.Or(userErr, passwordErr); err != nil {
		return "", fmt.Errorf("%w; it must be of type kubernetes.io/dockerconfigjson or kubernetes.io/basic-auth", err)
	}
	// A file that went into the Secret usually ends with a line break.
	g.logins[contacted(host)] = registryLogin{Username: strings.TrimRight(user.Text, "\r\n"), Password: strings.TrimRight(password.Text, "\r\n")}
	return user.Digest + password.Digest, nil
}

// loginIn finds a registry's entry in a Docker config, whose keys may be URLs.
func loginIn(dockerConfig, host string) (login registryLogin, found bool) {
	var config struct {
		Auths map[string]registryLogin `json:"auths"`
	}
	_ = json.Unmarshal([]byte(dockerConfig), &config) // its error could quote a password; it then has no login
	for _, key := range slices.Sorted(maps.Keys(config.Auths)) {
		name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
		if login = config.Auths[key]; !strings.EqualFold(contacted(name), contacted(host)) {
			continue
		}
		if both, err := base64.StdEncoding.DecodeString(login.Auth); err == nil && login.Password == "" {
			login.Username, login.Password, _ = strings.Cut(string(both), ":")
		}
		return login, login.Password != "" || login.IdentityToken != ""
	}
	return registryLogin{}, false
}

// registryFiles put the logins in containerd's config, the one place from which it also answers a token server.
// A folder without a hosts.toml has its *.crt trusted.
func (g *Goal) registryFiles() (files []File) {
	mirrors := g.Spec.Runtime.RegistryMirrors
	for _, registry := range slices.Sorted(maps.Keys(mirrors)) {
		files = append(files, newFile(registriesDir+"/"+registry+"/hosts.toml", "644", registryHosts(registry, mirrors[registry], g.authorities)))
	}
	for _, registry := range slices.Sorted(maps.Keys(g.authorities)) {
		files = append(files, newFile(caPath(registry), "644", g.authorities[registry]))
	}
	text := ""
	for _, host := range slices.Sorted(maps.Keys(g.logins)) {
		login, _ := toml.Marshal(g.logins[host]) // plain data
		text += fmt.Sprintf("\n[plugins.'io.containerd.cri.v1.images'.registry.configs.%s.auth]\n%s", tomlString(host), login)
	}
	if text != "" {
		files = append(files, newFile("/etc/machina/containerd-logins.toml", "600", header+"version = 3\n"+text))
	}
	return files
}
