package kubeconfig

import (
	"encoding/json"
	"reflect"
)

// Config is one kubeconfig, or several merged.
type Config struct {
	CurrentContext string
	Clusters       map[string]Cluster
	Users          map[string]User
	Contexts       map[string]Context
	// Files are the files that were read, in order.
	Files []string
	// Warnings describe oddities that kubectl lets pass.
	Warnings []string
}

// Context pairs a cluster with a user.
type Context struct {
	Origin    string `json:"-"` // the file that defines the entry
	Cluster   string `json:"cluster"`
	User      string `json:"user"`
	Namespace string `json:"namespace"`
}

// Cluster says how to reach a server.
type Cluster struct {
	Origin             string `json:"-"`
	Server             string `json:"server"`
	TLSServerName      string `json:"tls-server-name"`
	Insecure           bool   `json:"insecure-skip-tls-verify"`
	CAFile             string `json:"certificate-authority"`
	CAData             Base64 `json:"certificate-authority-data"`
	ProxyURL           string `json:"proxy-url"`
	DisableCompression bool   `json:"disable-compression"`
	Extensions         []struct {
		Name      string          `json:"name"`
		Extension json.RawMessage `json:"extension"`
	} `json:"extensions"`
}

// PluginConfig returns the JSON that the cluster holds for credential plugins.
func (c Cluster) PluginConfig() json.RawMessage {
	for _, e := range c.Extensions {
		if e.Name == "client.authentication.k8s.io/exec" {
			return e.Extension
		}
	}
	return nil
}

// User holds credentials.
type User struct {
	Origin       string              `json:"-"`
	CertFile     string              `json:"client-certificate"`
	CertData     Base64              `json:"client-certificate-data"`
	KeyFile      string              `json:"client-key"`
	KeyData      Base64              `json:"client-key-data"`
	Token        string              `json:"token"`
	TokenFile    string              `json:"tokenFile"`
	Username     string              `json:"username"`
	Password     string              `json:"password"`
	As           string              `json:"as"`
	AsUID        string              `json:"as-uid"`
	AsGroups     []string            `json:"as-groups"`
	AsExtra      map[string][]string `json:"as-user-extra"`
	Exec         *Exec               `json:"exec"`
	AuthProvider *struct {
		Name   string            `json:"name"`
		Config map[string]string `json:"config"`
	} `json:"auth-provider"`
}

// Exec names a credential plugin.
type Exec struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
	Env     []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"env"`
	APIVersion         string `json:"apiVersion"`
	InstallHint        string `json:"installHint"`
	ProvideClusterInfo bool   `json:"provideClusterInfo"`
	InteractiveMode    string `json:"interactiveMode"`
}

// Base64 is the content of a field whose name ends in -data.
type Base64 []byte

// UnmarshalJSON fails with a type error, to which the decoder adds the field's name.
func (b *Base64) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*[]byte)(b)) != nil {
		return &json.UnmarshalTypeError{Value: "something else", Type: reflect.TypeFor[Base64]()}
	}
	return nil
}
