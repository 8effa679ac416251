// +kubebuilder:object:generate=true
// +groupName=cache.example.com
package v1
