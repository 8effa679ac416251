package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/controller/webhook/webhooktest"
	webv1 "github.com/kubeskiff/skiff/examples/operator/api/web/v1"
	alpha "github.com/kubeskiff/skiff/examples/operator/api/web/v1alpha1"
	"github.com/kubeskiff/skiff/rest"
)

func TestConversionLosesNothing(t *testing.T) {
	webhooktest.RoundTrip[*webv1.Site](t, newHooks(), webv1.SiteResource, alpha.SiteResource)
	webhooktest.RoundTrip[*alpha.Site](t, newHooks(), alpha.SiteResource, webv1.SiteResource)
}

func TestASiteGetsItsSecretsNameAndNeedsAFixedImage(t *testing.T) {
	server := fake.NewServer(t, webv1.SiteResource)
	server.Admit(newHooks())
	site := newSite("shop", 1)
	site.Spec.SecretName = ""
	site, err := sitesOn(server).Create(t.Context(), site, rest.CreateOptions{})
	require.NoError(t, err)
	assert.Equal(t, "shop", site.Spec.SecretName)

	site.Spec.Image = "shop:latest"
	_, err = sitesOn(server).Update(t.Context(), site, rest.UpdateOptions{})
	assert.ErrorContains(t, err, "must name a fixed version")
}
