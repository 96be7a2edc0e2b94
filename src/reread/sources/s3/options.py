"""The options of an `s3` source."""

import re
from typing import Annotated

from msgspec import Meta

from reread.sources.files.excluding import Exclude, check_exclude
from reread.sources.options import SourceOptions


class S3Options(SourceOptions, kw_only=True, frozen=True):
    bucket: Annotated[str, Meta(min_length=1, description="The bucket's name.")]
    prefix: Annotated[str, Meta(description="The folder within the bucket, if not all of it.")] = ""
    exclude: Exclude = []  # noqa: RUF012
    url: Annotated[str, Meta(description="The endpoint, for a server other than Amazon's.")] = ""
    region: Annotated[str, Meta(description="The bucket's region.")] = ""
    profile: Annotated[str, Meta(description="A profile in the AWS files.")] = ""
    access_key_id: Annotated[str, Meta(description="The key's id, as ${VAR}.")] = ""
    secret_access_key: Annotated[str, Meta(description="The key's secret, as ${VAR}.")] = ""
    session_token: Annotated[str, Meta(description="For a temporary key, as ${VAR}.")] = ""
    instance_role: Annotated[bool, Meta(description="Ask EC2's instance metadata for credentials.")] = False
    ca_file: Annotated[str, Meta(description="The certificates to trust, in place of the usual ones.")] = ""

    def __post_init__(self) -> None:
        check_exclude(self.exclude)
        if "/" in self.bucket and not self.bucket.startswith("arn:"):
            raise ValueError("`bucket` is a name alone. Put the folder in `prefix`, and the server in `url`")
        if self.url and not re.match(r"https?://|\$?\{", self.url, re.IGNORECASE):
            raise ValueError("`url` is the server, as in https://HOST. Name the bucket in `bucket`")
        if bool(self.access_key_id) != bool(self.secret_access_key) or (
            self.session_token and not self.access_key_id
        ):
            raise ValueError("give `access_key_id` and `secret_access_key` together")
        if self.access_key_id and (self.profile or self.instance_role):
            raise ValueError("give a key, or else `profile` or `instance_role`")
