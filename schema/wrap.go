package schema

// pinnedError is an error whose code its sender is sure of.
type pinnedError struct {
	code Code
	err  error
}

func (e *pinnedError) Error() string { return e.err.Error() }
func (e *pinnedError) Unwrap() error { return e.err }

// Code is what classification looks for along an error's chain.
func (e *pinnedError) Code() Code { return e.code }

// WrapError pins code to err, so that it is classified as code whatever its
// text. The text stays the same, errors.Is, As and Unwrap still reach err, and
// nil stays nil.
func WrapError(code Code, err error) error {
	if err == nil {
		return nil
	}
	return &pinnedError{code, err}
}

// WrapOAuthRefreshExpired pins OAuthRefreshExpired to err.
func WrapOAuthRefreshExpired(err error) error { return WrapError(OAuthRefreshExpired, err) }

// WrapOAuthRefresh403 pins OAuthRefresh403 to err.
func WrapOAuthRefresh403(err error) error { return WrapError(OAuthRefresh403, err) }

// WrapOAuthDiscoveryFailed pins OAuthDiscoveryFailed to err.
func WrapOAuthDiscoveryFailed(err error) error { return WrapError(OAuthDiscoveryFailed, err) }

// WrapDockerDaemonDown pins DockerDaemonDown to err.
func WrapDockerDaemonDown(err error) error { return WrapError(DockerDaemonDown, err) }

// WrapDockerImagePullFailed pins DockerImagePullFailed to err.
func WrapDockerImagePullFailed(err error) error { return WrapError(DockerImagePullFailed, err) }

// WrapDockerNoPermission pins DockerNoPermission to err.
func WrapDockerNoPermission(err error) error { return WrapError(DockerNoPermission, err) }

// WrapConfigDeprecatedField pins ConfigDeprecatedField to err.
func WrapConfigDeprecatedField(err error) error { return WrapError(ConfigDeprecatedField, err) }

// WrapConfigParseError pins ConfigParseError to err.
func WrapConfigParseError(err error) error { return WrapError(ConfigParseError, err) }

// WrapConfigMissingSecret pins ConfigMissingSecret to err.
func WrapConfigMissingSecret(err error) error { return WrapError(ConfigMissingSecret, err) }

// WrapQuarantinePendingApproval pins QuarantinePendingApproval to err.
func WrapQuarantinePendingApproval(err error) error { return WrapError(QuarantinePendingApproval, err) }

// WrapQuarantineToolChanged pins QuarantineToolChanged to err.
func WrapQuarantineToolChanged(err error) error { return WrapError(QuarantineToolChanged, err) }
