package main

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var groupVersion = schema.GroupVersion{Group: "lights.example", Version: "v1"}

// Beacon asks for an agent on every node.
type Beacon struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              BeaconSpec   `json:"spec"`
	Status            BeaconStatus `json:"status,omitempty"`
}

type BeaconSpec struct {
	Address string `json:"address,omitempty"`
	Flash   *Flash `json:"flash,omitempty"`
}

type Flash struct {
	Seconds int `json:"seconds"`
}

type BeaconStatus struct {
	Agent string `json:"agent,omitempty"`
}

type BeaconList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Beacon `json:"items"`
}

func (b *Beacon) DeepCopyObject() runtime.Object     { return copyOf(b) }
func (l *BeaconList) DeepCopyObject() runtime.Object { return copyOf(l) }

// copyOf stands in for generated code.
func copyOf[T any](value *T) *T {
	duplicate := new(T)
	data, err := json.Marshal(value)
	check(err)
	check(json.Unmarshal(data, duplicate))
	return duplicate
}
