package discovery

import "context"

// OpenIDConfiguration describes the issuer of service account tokens.
type OpenIDConfiguration struct {
	Issuer string `json:"issuer"`
	// JWKSURI is where others fetch the keys that [Client.OpenIDKeySet] returns.
	JWKSURI           string   `json:"jwks_uri"`
	ResponseTypes     []string `json:"response_types_supported"`
	SubjectTypes      []string `json:"subject_types_supported"`
	SigningAlgorithms []string `json:"id_token_signing_alg_values_supported"`
}

// OpenIDConfiguration returns the server's OpenID provider document.
func (c *Client) OpenIDConfiguration(ctx context.Context) (*OpenIDConfiguration, error) {
	const path = "/.well-known/openid-configuration"
	config, err := get[OpenIDConfiguration](ctx, c, path)
	if err == nil && config.Issuer == "" {
		return nil, lacks(path, "issuer")
	}
	return config, err
}

// OpenIDKeySet returns the public keys that verify service account tokens, as
// the JSON Web Key Set (RFC 7517) that JOSE libraries parse.
func (c *Client) OpenIDKeySet(ctx context.Context) ([]byte, error) {
	return c.readJSON(ctx, "/openid/v1/jwks", "application/jwk-set+json")
}
