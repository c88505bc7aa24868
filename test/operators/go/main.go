// An operator on controller-runtime. For each Beacon it keeps a DaemonSet of its own image.
// The image's variable FEATURES makes one program stand for many releases.
package main

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func has(feature string) bool { return slices.Contains(strings.Fields(os.Getenv("FEATURES")), feature) }

func check(err error) {
	if err != nil {
		ctrl.Log.Error(err, "cannot continue")
		os.Exit(1)
	}
}

type validator struct{}

func (validator) ValidateCreate(_ context.Context, object runtime.Object) (admission.Warnings, error) {
	if _, err := netip.ParseAddr(object.(*Beacon).Spec.Address); err != nil {
		return nil, errors.New("spec.address is not an IP address")
	}
	return nil, nil
}

func (v validator) ValidateUpdate(ctx context.Context, _, object runtime.Object) (admission.Warnings, error) {
	return v.ValidateCreate(ctx, object)
}

func (validator) ValidateDelete(context.Context, runtime.Object) (admission.Warnings, error) {
	return nil, nil
}

func main() {
	ctrl.SetLogger(zap.New())
	scheme.Scheme.AddKnownTypes(groupVersion, &Beacon{}, &BeaconList{})
	metav1.AddToGroupVersion(scheme.Scheme, groupVersion)
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		HealthProbeBindAddress: ":8081",
		LeaderElection:         true,
		LeaderElectionID:       "beacons.lights.example",
		Controller:             config.Controller{RecoverPanic: ptr.To(has("recover"))},
	})
	check(err)
	check(manager.AddReadyzCheck("ping", healthz.Ping))

	builder := ctrl.NewControllerManagedBy(manager).For(&Beacon{}).Owns(&appsv1.DaemonSet{})
	for feature, apiVersion := range map[string]string{"lenses": "lights.example/v1", "foreign-lenses": "optics.test/v1"} {
		if has(feature) {
			lens := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": "Lens"}}
			builder = builder.Watches(lens, &handler.Funcs{})
		}
	}
	check(builder.Complete(reconcile.AsReconciler(manager.GetClient(), reconciler{manager.GetClient()})))
	if has("webhook") {
		check(ctrl.NewWebhookManagedBy(manager).For(&Beacon{}).WithValidator(validator{}).Complete())
		check(manager.AddReadyzCheck("webhook", manager.GetWebhookServer().StartedChecker()))
	}
	check(manager.Start(ctrl.SetupSignalHandler()))
}
