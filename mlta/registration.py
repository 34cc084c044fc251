"""Makes this package's classes known to the Auto classes and `transformers.pipeline`, on import."""

from transformers import AutoConfig, AutoModel, AutoProcessor, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from mlta.modeling_mlta import MltaConfig, MltaForKnowledgeBaseQA
from mlta.question_answering import TASK, KnowledgeBaseQAPipeline
from mlta.tokenization import CharacterTokenizer, MltaProcessor

AutoConfig.register(MltaConfig.model_type, MltaConfig)
AutoModel.register(MltaConfig, MltaForKnowledgeBaseQA)
AutoTokenizer.register(MltaConfig, tokenizer_class=CharacterTokenizer)
AutoProcessor.register(MltaConfig, MltaProcessor)
PIPELINE_REGISTRY.register_pipeline(TASK, KnowledgeBaseQAPipeline, pt_model=MltaForKnowledgeBaseQA, type="text")
