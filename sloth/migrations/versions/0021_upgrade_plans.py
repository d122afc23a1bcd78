"""What a run's operators compute, how it was started, and what an operation did to the job's state."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.add_column("runs", sa.Column("topology", sa.JSON(none_as_null=True)))
    op.add_column("runs", sa.Column("from_time", sa.DateTime(timezone=True)))
    op.add_column(
        "runs", sa.Column("allow_unknown_state", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("operations", sa.Column("upgrade_plan", sa.JSON(none_as_null=True)))
