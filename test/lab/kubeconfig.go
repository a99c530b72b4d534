package lab

import (
	"context"
	"fmt"
	"path/filepath"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ServiceAccountKubeconfig returns a kubeconfig file that acts as an existing ServiceAccount.
func (c *Cluster) ServiceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	month := int64(30 * 24 * 60 * 60)
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: &month}}
	request, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("get a token for %s/%s: %w", namespace, name, err)
	}
	path := filepath.Join(c.Dir, namespace+"_"+name+".kubeconfig")
	return path, c.writeKubeconfig(path, APIServer, &clientcmdapi.AuthInfo{Token: request.Status.Token})
}

func (c *Cluster) writeCredentials(ctx context.Context) error {
	if err := c.kubeadm(ctx, []string{"certs", "all"}, []string{"kubeconfig", "super-admin", "--kubeconfig-dir=" + c.Dir}); err != nil {
		return err
	}
	c.Kubeconfig = filepath.Join(c.Dir, "super-admin.conf")
	made, err := clientcmd.LoadFromFile(c.Kubeconfig)
	if err != nil {
		return err
	}
	outside, err := forwardFromOutside(apiAddress)
	if err != nil {
		return err
	}
	current := made.Contexts[made.CurrentContext]
	c.CA = made.Clusters[current.Cluster].CertificateAuthorityData
	c.OutsideKubeconfig = filepath.Join(filepath.Dir(c.Dir), "kubeconfig")
	if err := c.writeKubeconfig(c.OutsideKubeconfig, "https://"+outside, made.AuthInfos[current.AuthInfo]); err != nil {
		return err
	}
	if c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig); err != nil {
		return err
	}
	c.Config.QPS = -1
	c.Client, err = kubernetes.NewForConfig(c.Config)
	return err
}

func (c *Cluster) writeKubeconfig(path, server string, user *clientcmdapi.AuthInfo) error {
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: server, CertificateAuthorityData: c.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"lab": user},
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: "lab"}},
		CurrentContext: "lab",
	})
	if err != nil {
		return err
	}
	return replaceFile(path, content)
}
