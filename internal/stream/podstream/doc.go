// Package podstream is what lies behind a pod's Exec, Attach, Dial, PortForward
// and Proxy. It gives meaning to the sessions of package channel; the methods in
// clientset/typed/core/v1 supply paths and name the pod in errors.
package podstream
