AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  The queue from which machinepool learns of Spot reclaims, maintenance and scale-in.
  Make one stack for each region and each release: a queue cannot be shared.
Resources:
  Queue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: !Ref AWS::StackName
      # Maintenance is announced once, so its notice has to outlast an operator that is down.
      MessageRetentionPeriod: 86400
      SqsManagedSseEnabled: true
  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Whoever can send to the queue can have Nodes drained, so only these rules may.
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt Queue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn: [!GetAtt Spot.Arn, !GetAtt Maintenance.Arn, !GetAtt ScaleIn.Arn]
  Spot:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Spot Instance Interruption Warning]
      Targets: [{Id: queue, Arn: !GetAtt Queue.Arn}]
  Maintenance:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.health]
        detail-type: [AWS Health Event]
        detail:
          service: [EC2]
          eventTypeCategory: [scheduledChange]
      Targets: [{Id: queue, Arn: !GetAtt Queue.Arn}]
  ScaleIn:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.autoscaling]
        detail-type: [EC2 Instance-terminate Lifecycle Action]
        detail:
          LifecycleHookName: [machinepool]
      Targets: [{Id: queue, Arn: !GetAtt Queue.Arn}]
Outputs:
  QueueUrl:
    Description: The value for --aws-interruption-queue
    Value: !Ref Queue
