"""Rules for Nomad jobs. They need the provider option `includeParsedJob`."""

from pulumi_policy import (
    EnforcementLevel,
    PolicyPack,
    ReportViolation,
    ResourceValidationArgs,
    ResourceValidationPolicy,
)


def is_pinned(image: str) -> bool:
    # A registry's port comes before the last slash, and a tag or a digest after it.
    name = image.rsplit("/", 1)[-1]
    return ":" in name and not name.endswith(":latest")


def check_tasks(args: ResourceValidationArgs, report: ReportViolation) -> None:
    if args.resource_type != "nomad:index/job:Job":
        return
    job = args.props.get("parsedJob")
    if job is None:
        report("the job can't be read: set `nomad:includeParsedJob`, and check that Nomad is up", None)
        return
    for group_name, group in job.get("groups", {}).items():
        for task_name, task in group.get("tasks", {}).items():
            subject = f"task {group_name}.{task_name}"
            if task.get("driver") == "raw_exec":
                report(f"{subject} uses raw_exec, which runs with no isolation", None)
            image = task.get("config", {}).get("image")
            if image is not None and not is_pinned(image):
                report(f"{subject} has an image with no tag, or with `latest`", None)


PolicyPack(
    name="nomad-jobs",
    enforcement_level=EnforcementLevel.MANDATORY,
    policies=[
        ResourceValidationPolicy(
            name="isolated-and-pinned",
            description="Tasks run in isolation, from an image that has a fixed tag.",
            validate=check_tasks,
        )
    ],
)
