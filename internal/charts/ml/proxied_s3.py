"""An MLflow plugin for S3 that offers no presigned URLs.

From 3.15, MLflow sends clients straight to any store that can presign, and has
no setting against that. Clients outside the cluster cannot reach the store.
"""

from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.s3_artifact_repo import S3ArtifactRepository


# It wraps MLflow's class, since the server tells by the base classes what a store can do.
class ProxiedS3(ArtifactRepository):
    def __init__(self, artifact_uri, **options):
        super().__init__(artifact_uri, **options)
        self._s3 = S3ArtifactRepository(artifact_uri, **options)

    def log_artifact(self, local_file, artifact_path=None):
        return self._s3.log_artifact(local_file, artifact_path)

    def log_artifacts(self, local_dir, artifact_path=None):
        return self._s3.log_artifacts(local_dir, artifact_path)

    def list_artifacts(self, path=None):
        return self._s3.list_artifacts(path)

    def delete_artifacts(self, artifact_path=None):
        return self._s3.delete_artifacts(artifact_path)

    def _download_file(self, remote_file_path, local_path):
        return self._s3._download_file(remote_file_path, local_path)
