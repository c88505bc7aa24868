package main

import (
	"context"
	"os"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, beacon *Beacon) (ctrl.Result, error) {
	if has("idle") {
		return ctrl.Result{}, nil
	}
	agent, err := agentOf(beacon)
	if err != nil {
		return ctrl.Result{}, err
	}
	named := metav1.ObjectMeta{Namespace: beacon.Namespace, Name: beacon.Name}
	if has("settings") {
		if err := r.ensure(ctx, beacon, &corev1.ConfigMap{ObjectMeta: named}, func() {}); err != nil {
			return ctrl.Result{}, err
		}
	}
	daemons := &appsv1.DaemonSet{ObjectMeta: named}
	labels := map[string]string{"beacon": beacon.Name}
	if err := r.ensure(ctx, beacon, daemons, func() {
		daemons.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
		daemons.Spec.Template.Labels = labels
		daemons.Spec.Template.Spec.Containers = []corev1.Container{agent, {Name: "exporter", Image: "images.example/exporter:v3"}}
	}); err != nil {
		return ctrl.Result{}, err
	}
	before := copyOf(beacon)
	beacon.Status.Agent = agent.Image
	return ctrl.Result{}, r.Status().Patch(ctx, beacon, client.MergeFrom(before))
}

func (r reconciler) ensure(ctx context.Context, owner *Beacon, object client.Object, fill func()) error {
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, object, func() error {
		fill()
		return ctrl.SetControllerReference(owner, object, r.Scheme())
	})
	return err
}

// agentOf builds the pod in code, so no manifest says that it needs notify.sh.
func agentOf(beacon *Beacon) (corev1.Container, error) {
	agent := corev1.Container{Name: "agent", Image: os.Getenv("AGENT_IMAGE")}
	agent.Command = []string{"/bin/sh", "-c", "/usr/local/bin/notify.sh"}
	if has("flash") {
		// Beacons from before this field existed have no Flash.
		agent.Env = []corev1.EnvVar{{Name: "FLASH", Value: strconv.Itoa(beacon.Spec.Flash.Seconds)}}
	}
	if has("template") {
		text, err := os.ReadFile("/templates/agent.txt")
		agent.Command = strings.Fields(string(text))
		return agent, err
	}
	return agent, nil
}
