// Package connect checks that Skiff and client-go log in alike, with credential
// plugins and OIDC, and take the same proxy from the environment. It holds only tests.
package connect
