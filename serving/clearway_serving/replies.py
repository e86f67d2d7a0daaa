"""A replica's answer as an HTTP reply."""

import json
from urllib.parse import quote

import urllib3
from starlette.responses import Response

from clearway.restoring.assembly import remarks_on
from clearway.restoring.records import strongest
from clearway_serving.faults import Refusal
from clearway_serving.messages import Answer


def reply_of(answer: Answer, with_record: bool) -> Response:
    if isinstance(answer.result, Refusal):
        raise answer.result
    data, media_type, record = answer.result.data, answer.result.media_type, answer.result.record
    headers = {
        "Clearway-Model-SHA256": answer.model.sha256,
        "Server-Timing": f"restore;dur={1000 * answer.working_s:.1f}",
    }
    if record:
        (name,) = record.outputs
        headers["Clearway-Blur"] = next((blur.model_dump_json() for blur in strongest(record.blur)), "null")
        headers["Clearway-Notes"] = json.dumps(remarks_on(record))
        if with_record:
            files = {
                "result": ("result", data, media_type),
                "record": ("record.json", record.to_bytes(), "application/json"),
            }
            data, media_type = urllib3.encode_multipart_formdata(files)
        else:
            headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, headers=headers, media_type=media_type)
